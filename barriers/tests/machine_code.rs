//! What the card barrier compiles to, read from this very program.

#![cfg(all(target_arch = "x86_64", not(debug_assertions)))]

use gclab_barriers::{Card, CardConditional};
use gclab_runtime::barrier::NoBarrier;
use gclab_runtime::mutator::Ref;
use gclab_runtime::{Barrier, Mutator, object};
use iced_x86::{Decoder, DecoderOptions, FastFormatter, Instruction, Mnemonic, OpKind};

object! {
    struct Node { references { NEXT: Node } scalars {} }
}

#[inline(never)]
fn store<B: Barrier>(m: &Mutator<'_, B>, holder: Ref<'_, Node>, value: Ref<'_, Node>) {
    m.store(holder, Node::NEXT, value);
}

/// The instructions of `store` before its first return.
fn instructions<B: Barrier>() -> Vec<Instruction> {
    const LONGEST: usize = 15;
    let mut next = store::<B> as *const u8;
    let decoded = std::iter::from_fn(|| {
        // SAFETY: code is readable, and more of the program follows this function.
        let bytes = unsafe { next.cast::<[u8; LONGEST]>().read() };
        let instruction = Decoder::new(64, &bytes, DecoderOptions::NONE).decode();
        next = next.wrapping_add(instruction.len());
        Some(instruction)
            .filter(|instruction| ![Mnemonic::Ret, Mnemonic::INVALID].contains(&instruction.mnemonic()))
    });
    decoded.collect()
}

fn listing(code: &[Instruction]) -> String {
    let (mut formatter, mut text) = (FastFormatter::new(), String::new());
    for instruction in code {
        formatter.format(instruction, &mut text);
        text.push('\n');
    }
    text
}

fn is_shift(instruction: &Instruction) -> bool {
    matches!(instruction.mnemonic(), Mnemonic::Shr | Mnemonic::Shrx)
}

/// A list of what is allowed, so that no kind of call, branch or fence can be overlooked.
fn is_plain(instruction: &Instruction) -> bool {
    use Mnemonic::{Add, Endbr64, Lea, Mov, Movzx, Pop, Push, Shl};
    let is_listed = matches!(instruction.mnemonic(), Mov | Movzx | Lea | Add | Shl | Push | Pop | Endbr64);
    (is_listed || is_shift(instruction)) && !instruction.has_lock_prefix()
}

/// The size of each store, in order.
fn stores(code: &[Instruction]) -> Vec<usize> {
    let stores = code.iter().filter(|instruction| instruction.op0_kind() == OpKind::Memory);
    stores.map(|store| store.memory_size().size()).collect()
}

#[test]
fn the_card_barrier_is_a_shift_and_a_byte_store() {
    let (bare, card) = (instructions::<NoBarrier>(), instructions::<Card>());
    println!("no barrier:\n{}\ncard:\n{}", listing(&bare), listing(&card));
    assert_eq!((stores(&bare), stores(&card)), (vec![4], vec![4, 1]));
    assert_eq!(card.iter().filter(|instruction| is_shift(instruction)).count(), 1);
    assert!(card.iter().all(is_plain));
}

#[test]
fn a_barrier_that_branches_is_told_apart() {
    assert!(!instructions::<CardConditional>().iter().all(is_plain));
}
