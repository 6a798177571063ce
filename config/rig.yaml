# An example rig. Keep the cameras that you have; docs/rig.md lists every key.
cameras:
  front:                          # intrinsics from /front/camera_info and pose from tf, if any
    topic: /front/image_raw
  desk:                           # nothing known
    webcam: 0
  pole:                           # a fixed camera whose calibration is written here
    topic: /pole/image_raw
    size: [1280, 720]
    K: [[1000, 0, 640], [0, 1000, 360], [0, 0, 1]]
    position: [0, -6, 4]          # metres in world_frame
    rpy_degrees: [0, 25, 90]      # looking along y, 25 degrees down

world_frame: map
device: auto
