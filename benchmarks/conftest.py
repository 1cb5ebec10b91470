import os

# With Rust's backtraces on, FASTSim records a stack in every step and runs at a tenth of its speed or less.
os.environ["RUST_BACKTRACE"] = os.environ["RUST_LIB_BACKTRACE"] = "0"
