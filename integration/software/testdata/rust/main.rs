use std::{fs, process::Command, thread};

fn main() -> std::io::Result<()> {
    let parts: Vec<_> = (0..4).map(|n| thread::spawn(move || (n * 25 + 1..=n * 25 + 25).sum::<u32>())).collect();
    let sum: u32 = parts.into_iter().map(|part| part.join().unwrap()).sum();
    fs::write("first", format!("sum {sum}\n"))?;
    fs::copy("first", "second")?;
    Command::new("cat").arg("second").status()?;
    Ok(())
}
