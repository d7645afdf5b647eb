//! A window of one sensor on an even 50 Hz grid, and the vector arithmetic done on it.

use stillyou_proto::v1::Motion;

use super::WINDOW_US;

/// The time from one point to the next.
pub const STEP_US: i64 = 20_000;

pub const POINTS_PER_SECOND: usize = (1_000_000 / STEP_US) as usize;
pub const POINTS: usize = (WINDOW_US / STEP_US) as usize;

/// Beyond the range of phone sensors (16 g, 35 rad/s). Clipping to it keeps every later sum finite.
const FULL_SCALE: f32 = 160.0;

pub type Vector = [f32; 3];
pub type Channel = [f32; POINTS];
pub type Signal = [Vector; POINTS];

pub const SILENCE: Signal = [[0.0; 3]; POINTS];

/// One window of [`points`].
pub fn resample(motion: &Motion, start_us: i64) -> Signal {
    let mut points = points(motion, start_us);
    std::array::from_fn(|_| points.next().unwrap_or_default())
}

/// Interpolates at 100 Hz and averages pairs, which damps what would alias at 50 Hz. Before the
/// first reading and after the last, the nearest one holds, so the points never end.
pub fn points(motion: &Motion, start_us: i64) -> impl Iterator<Item = Vector> {
    let values = motion.x.iter().zip(&motion.y).zip(&motion.z);
    let mut readings = motion.time_us.iter().zip(values).map(move |(time_us, ((&x, &y), &z))| {
        (time_us.saturating_sub(start_us) as f32, [x, y, z].map(|value| value.clamp(-FULL_SCALE, FULL_SCALE)))
    });
    let mut before = readings.next().unwrap_or_default();
    let mut after = before;
    let mut at = move |time: f32| {
        while after.0 < time
            && let Some(next) = readings.next()
        {
            (before, after) = (after, next);
        }
        mix(before.1, after.1, ((time - before.0) / (after.0 - before.0).max(1.0)).clamp(0.0, 1.0))
    };
    (0_u32..).map(move |point| {
        let [early, late] = [0.25, 0.75].map(|part| at((point as f32 + part) * STEP_US as f32));
        mix(early, late, 0.5)
    })
}

fn mix([a, b, c]: Vector, [x, y, z]: Vector, share: f32) -> Vector {
    [a + (x - a) * share, b + (y - b) * share, c + (z - c) * share]
}

pub fn dot([a, b, c]: Vector, [x, y, z]: Vector) -> f32 {
    a * x + b * y + c * z
}

pub fn cross([a, b, c]: Vector, [x, y, z]: Vector) -> Vector {
    [b * z - c * y, c * x - a * z, a * y - b * x]
}

/// The direction of `vector`, or any direction if it has none.
pub fn unit(vector: Vector) -> Vector {
    let length = dot(vector, vector).sqrt();
    if length > 1e-6 { vector.map(|value| value / length) } else { [0.0, 0.0, 1.0] }
}

/// Zero if there are no points.
pub fn mean(signal: &[Vector]) -> Vector {
    let sum = signal.iter().fold([0.0; 3], |[a, b, c], [x, y, z]| [a + x, b + y, c + z]);
    sum.map(|value| value / signal.len().max(1) as f32)
}

/// The signal's departures from its mean.
pub fn centred(signal: &Signal) -> Signal {
    let [a, b, c] = mean(signal);
    signal.map(|[x, y, z]| [x - a, y - b, z - c])
}

pub fn along(signal: &Signal, axis: Vector) -> Channel {
    signal.map(|point| dot(point, axis))
}

/// The sum of products, as far as the shorter slice reaches.
pub fn inner(left: &[f32], right: &[f32]) -> f32 {
    left.iter().zip(right).map(|(a, b)| a * b).sum()
}
