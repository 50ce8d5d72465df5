//! Makes speech understood in noise at the same signal power.
