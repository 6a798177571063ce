"""Between the core's types and ROS messages, whether rclpy or a bag reader made them."""
