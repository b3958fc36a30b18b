//! The objective contract, the cards on the real engine, and the evidence that they leave.
#![cfg(test)]

mod badges;
mod cards;
mod evidence;
mod limits;
mod objective;
mod runner;
mod support;
mod weakened;
