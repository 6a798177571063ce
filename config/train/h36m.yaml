# MDVPose on Human3.6M.
weights: FT_MB_release_MB_ft_h36m/best_epoch.bin  # MotionBERT's; or pass --weights
convention: mdvpose_h36m
data: {format: h36m}
sampling: {frames: 243, views: 4}
loss: {position: 1, velocity: 1, consistency: 1, single_view: 0.5}
steps: 100000
batch: 1
learning_rate: 0.0002
checkpoint_every: 2000
