"""CAN databases, signal maps and the codec compiled from them."""
