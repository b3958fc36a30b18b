//! `vsl dgv objective` and `vsl dgv replay`, which print JSON for people too.

use std::path::Path;

use vsl_dgv::objective::{self, GateState, ObjectiveReceipt, ReceiptCheck};

use crate::exit::Exit;
use crate::failure::Failure;
use crate::output::Output;

pub(super) fn judge(request: &Path, out: &mut Output) -> Result<Exit, Failure> {
    let receipt = ObjectiveReceipt::issue(&objective::load(request)?)?;
    let spell = if out.is_json() {
        objective::canonical
    } else {
        vsl_dgv::indented
    };
    out.json_text(spell(receipt.json())?);
    Ok((receipt.state() == GateState::Allow).into())
}

pub(super) fn replay(
    receipt: &Path,
    request: Option<&Path>,
    out: &mut Output,
) -> Result<Exit, Failure> {
    let receipt = objective::load(receipt)?;
    let request = request.map(objective::load).transpose()?;
    let replay = objective::replay(&receipt, request.as_ref());
    out.json(&replay);
    Ok((replay == ReceiptCheck::Verified).into())
}
