# MDVPose on Ski-Pose PTZ: the ablation without pretraining.
network: {kind: dstformer, convention: mdvpose_ski, rate: 50}
data: {format: skipose, rate: 50}  # the files state no rate
sampling: {frames: 243, views: 6}
loss: {position: 1, velocity: 1, consistency: 1, single_view: 0.5}
steps: 1000
batch: 1
learning_rate: 0.0003
