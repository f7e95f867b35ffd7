"""What Inspect finds by name. Each module registers its names and imports the rest only when one is used."""
