"""`zs6d track`: poses of your own meshes through a video, a folder of frames, a ROS bag or a camera's stream."""
