"""What a log's columns and rows mean: roles, guests, orders, events and times."""
