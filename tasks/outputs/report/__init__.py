"""One self-contained page about a run, and the charts and layout that other pages share."""
