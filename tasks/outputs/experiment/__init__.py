"""Record the experiment of --control-share from run to run, so that its lift can be measured."""
