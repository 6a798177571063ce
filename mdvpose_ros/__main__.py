"""`python -m mdvpose_ros`, which is also how `torchrun -m` starts training."""

from mdvpose_ros.cli.main import main

raise SystemExit(main())
