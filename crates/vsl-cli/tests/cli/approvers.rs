//! Who may answer a request, and approvals that are remembered.
