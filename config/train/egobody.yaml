# MDVPose on EgoBody. Export `keypoints_<view>` for its detected-2D run; omit them for true 2D.
weights: FT_MB_release_MB_ft_h36m/best_epoch.bin  # MotionBERT's; or pass --weights
convention: motionbert_h36m
freeze: ["backbone.joints_embed.*", "backbone.blocks_??.[0-3].*"]
data: {format: egobody}
sampling: {frames: 243, views: 5}
loss: {position: 1, velocity: 1, consistency: 1, single_view: 0.5}
steps: 50000
batch: 1
learning_rate: 0.0002
checkpoint_every: 2000
