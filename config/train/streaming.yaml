# The recipe of the shipped weights: single-view pretraining on motion capture.
# mdvpose train config/train/streaming.yaml --data FOLDER -o runs/streaming
network: {kind: streaming}
data:
  format: arrays
  unit: 0.001
  validation: ["*/002.npz:*", "*/075.npz:*", "*/143.npz:*"]
sampling: {frames: 24, queries: 8}
loss: {position: 1, aligned: 1, image_plane: 1, trajectory: 0.3, uncertainty: 0.01}
steps: 16000
batch: 384
learning_rate: 0.003
muon_rate: 0.012
weight_decay: 0.03
warm_up: 50
cool_down: 0.7
compile: true
checkpoint_every: 500
