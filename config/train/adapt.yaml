# Adapt the shipped lifter to your own recorded keypoint streams, with no 3D labels.
# mdvpose train config/train/adapt.yaml --data recording.jsonl -o runs/adapt
data: {format: keypoints}
sampling: {frames: 24, views: 4}
loss: {position: 0, consensus: 1, reprojection: 0.2, single_view: 0}
steps: 200
batch: 8
learning_rate: 0.0001
