"""Linux: AT-SPI for the tree, and X11 for windows, input and pixels."""
