"""Compare a run with the last one, to tell a broken night from an ordinary one."""
