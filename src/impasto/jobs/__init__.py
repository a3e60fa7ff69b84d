"""Work on more than one picture: sheets, folders, clusters and video."""
