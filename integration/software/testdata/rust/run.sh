cargo new --quiet --vcs none sum
cp /case/main.rs sum/src
cd sum
cargo run --quiet --offline
