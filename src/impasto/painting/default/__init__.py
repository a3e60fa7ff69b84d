"""The default painter: match, underpaint, redraw and lay strokes."""
