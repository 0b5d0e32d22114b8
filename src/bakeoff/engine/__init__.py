"""Jobs in, outcomes out: the store and the pools of workers."""
