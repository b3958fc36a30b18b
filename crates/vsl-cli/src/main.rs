//! The `vsl` binary.

use std::process::ExitCode;

fn main() -> ExitCode {
    // With a handler, a write past `ulimit -f` fails like any other and is answered with a denial.
    // Without one, the signal kills the process.
    #[cfg(unix)]
    let _ = signal_hook::flag::register(signal_hook::consts::SIGXFSZ, std::sync::Arc::default());
    vsl_cli::run(std::env::args_os()).into()
}
