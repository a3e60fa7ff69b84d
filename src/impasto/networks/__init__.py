"""VGG, painting networks, meta networks and decoders."""
