//! Lets the linker of macOS leave Python's symbols to the interpreter, as that of Linux does.

fn main() {
    pyo3_build_config::add_extension_module_link_args();
}
