# MDVPose on Ski-Pose PTZ: the paper's main result.
weights: FT_MB_release_MB_ft_h36m/best_epoch.bin  # MotionBERT's; or pass --weights
convention: mdvpose_ski
data: {format: skipose, rate: 50}  # the files state no rate
sampling: {frames: 243, views: 6}
loss: {position: 1, velocity: 1, consistency: 1, single_view: 0.5}
steps: 1000
batch: 1
learning_rate: 0.0003
