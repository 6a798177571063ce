# One beat of the synchronizer. Its stamp is a whole multiple of the period.
std_msgs/Header header
# Every frame that arrived since the last tick, each with its own stamp.
Keypoints[] frames
# The cameras heard in the last second.
string[] cameras
