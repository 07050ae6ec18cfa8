//! Tokens that keep changing places in an array, which hides them from a marker that has no barrier.

#![forbid(unsafe_code)]

use gclab::runtime::mutator::{Array, Root};
use gclab::runtime::plugin::About;
use gclab::runtime::{Barrier, Mutator, object};
use gclab::workloads::{Checksum, Driver, Part, Plan, Workload, standard_settings};

object! {
    struct Token { references {} scalars { VALUE: u64 } }
}

pub struct Shuffle;

impl Workload for Shuffle {
    const ABOUT: About = About {
        name: "shuffle",
        summary: "replaces one token of an array, and exchanges two",
        settings: &standard_settings("tokens", 100_000, 10_000_000),
    };
    type Shared = ();

    fn share<B: Barrier>(_: &mut Mutator<'_, B>, _: &Plan) {}

    fn run<B: Barrier>(m: &mut Mutator<'_, B>, (): &(), part: Part<'_>, driver: Driver<'_, B>) -> Checksum {
        let Part { size, mut rng, .. } = part;
        let tokens = m.alloc_array(size).1.into_root();
        (0..size).for_each(|index| replace(m, &tokens, index, rng.bits()));
        driver.operate(m, |m| {
            replace(m, &tokens, rng.below(size), rng.bits());
            let (tokens, here, there) = (m.get(&tokens), rng.below(size), rng.below(size));
            let token = m.follow(tokens, here);
            m.store(tokens, here, m.swap(tokens, there, token));
            m.read(token, Token::VALUE)
        })
    }
}

fn replace<'h, B: Barrier>(
    m: &mut Mutator<'h, B>,
    tokens: &Root<'h, Array<Token>>,
    index: usize,
    value: u64,
) {
    let (m, token) = m.alloc::<Token>();
    m.store(m.get(tokens), index, token.with(Token::VALUE, value).publish());
}
