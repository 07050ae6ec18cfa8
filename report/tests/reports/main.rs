//! From records to tables, figures and exports.

mod exports;
mod figures;
mod made_up;
mod method;
mod records;
mod released;
