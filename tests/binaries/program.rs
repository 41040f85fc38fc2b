mod engine {
    pub struct Mixer(pub u64);

    impl Mixer {
        #[inline(always)]
        fn mix(&mut self, round: u64) {
            self.0 = (self.0 ^ round).rotate_left(7).wrapping_mul(0x9e3779b97f4a7c15);
            self.0 = (self.0 ^ self.0 >> 29).wrapping_mul(0xbf58476d1ce4e5b9);
        }

        #[inline(never)]
        pub fn hot(&mut self, rounds: u64) {
            for round in 0..rounds {
                self.mix(round);
            }
        }
    }
}

fn main() {
    let mut mixer = engine::Mixer(std::env::args().count() as u64);
    mixer.hot(30_000_000);
    std::process::exit((mixer.0 == 1) as i32);
}
