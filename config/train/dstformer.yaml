# Single-view pretraining of the DSTformer, with masked joints and frames and noise. Needs a GPU.
network: {kind: dstformer, width: 256}  # the lite size; the full one is 512 wide
data:
  format: arrays
  unit: 0.001
  validation: ["*/002.npz:*", "*/075.npz:*", "*/143.npz:*"]
sampling: {frames: 27, rates: [30], frame_masking: 0.1}
loss: {position: 1, velocity: 1}
steps: 100000
batch: 64
learning_rate: 0.0005
warm_up: 500
checkpoint_every: 2000
