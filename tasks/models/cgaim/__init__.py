"""Item-based filtering with neighbours from an item's group: the `cgaim` method."""
