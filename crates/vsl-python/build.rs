//! Lets plain `cargo build` link on macOS, where Python's symbols must be left to the loader.

fn main() {
    pyo3_build_config::add_extension_module_link_args();
}
