"""The file format, the shipped weights and the download of VGG."""
