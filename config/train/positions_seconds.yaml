# One of two short runs that differ only in how time is told. See docs/model-card.md.
network: {kind: streaming, positions: seconds}
data:
  format: arrays
  unit: 0.001
  validation: ["*/002.npz:*", "*/075.npz:*", "*/143.npz:*"]
sampling: {frames: 24}
loss: {position: 1, aligned: 1, image_plane: 1}
steps: 1000
batch: 96
learning_rate: 0.004
muon_rate: 0.02
cool_down: 0.7
