"""ExitDrill's baseline and export files, and their five dimensions."""
