//! Plays a simulated person to the page, in real time, through Chromium's touch, text and sensor input.

use std::time::Duration;

use serde_json::{Value, json};
use stillyou::{
    clock::Clock,
    demo::phone::{Activity, Person, SimulatedPhone},
};
use stillyou_proto::v1::{Events, Sensor, TouchAction};
use tokio::time::sleep;

use crate::chromium::{Chromium, PHONE};

/// Something to do at a time on the simulated phone's clock.
type Step = (i64, &'static str, Value);

pub struct Hands(SimulatedPhone);

impl Hands {
    pub async fn of(person: Person, phone: &mut Chromium) -> Self {
        for sensor in ["accelerometer", "linear-acceleration", "gyroscope"] {
            phone
                .call("Emulation.setSensorOverrideEnabled", json!({ "enabled": true, "type": sensor }))
                .await;
            phone.call(READ, reading(sensor, [0.0; 3])).await;
        }
        Self(SimulatedPhone::new(person))
    }

    pub fn pass_to(&mut self, person: Person) {
        self.0.hand_to(person);
    }

    /// Takes a second, or more on a busy machine. Touches carry their own times, so that does not bend them.
    pub async fn second(&mut self, phone: &mut Chromium, activity: Activity) {
        let clock = Clock::system();
        let offset_us = clock.now().0 - self.0.clock_us();
        let mut steps = steps(&self.0.second(activity), offset_us);
        steps.sort_by_key(|(time_us, ..)| *time_us);
        for (time_us, method, params) in steps {
            let early_us = u64::try_from(time_us + offset_us - clock.now().0).unwrap_or(0);
            sleep(Duration::from_micros(early_us)).await;
            phone.call(method, params).await;
        }
    }
}

const READ: &str = "Emulation.setSensorOverrideReadings";

fn reading(sensor: &str, [x, y, z]: [f32; 3]) -> Value {
    json!({ "type": sensor, "reading": { "xyz": { "x": x, "y": y, "z": z } } })
}

fn steps(events: &Events, offset_us: i64) -> Vec<Step> {
    let mut steps = Vec::new();
    let (width, _, scale) = PHONE;
    if let Some(touches) = &events.touches {
        for (row, (&time_us, action)) in touches.time_us.iter().zip(touches.action()).enumerate() {
            let point = json!({
                "x": f64::from(touches.x_px[row]) / scale, "y": f64::from(touches.y_px[row]) / scale,
                "force": touches.pressure[row].clamp(0.0, 1.0), "radiusX": touches.size[row] * width as f32 / 2.0,
            });
            let (kind, points) = match action {
                TouchAction::Down => ("touchStart", json!([point])),
                TouchAction::Move => ("touchMove", json!([point])),
                _ => ("touchEnd", json!([])),
            };
            let event = json!({ "type": kind, "touchPoints": points, "timestamp": (time_us + offset_us) as f64 / 1e6 });
            steps.push((time_us, "Input.dispatchTouchEvent", event));
        }
    }
    let keys = events.keys.iter().flat_map(|keys| &keys.time_us);
    steps.extend(keys.map(|&time_us| (time_us, "Input.insertText", json!({ "text": "a" }))));
    for motion in events.motion.iter().filter(|motion| motion.sensor() == Sensor::Accelerometer) {
        let read = |(row, &time_us): (usize, &i64)| {
            (time_us, READ, reading("accelerometer", [motion.x[row], motion.y[row], motion.z[row]]))
        };
        steps.extend(motion.time_us.iter().enumerate().step_by(3).map(read));
    }
    steps
}

/// Taps the middle of an element.
pub async fn tap(phone: &mut Chromium, id: &str) {
    let find = format!(
        "(it => (it.scrollIntoView({{ block: 'center' }}), it.getBoundingClientRect()))(document.getElementById('{id}'))"
    );
    let point = phone
        .run(&format!("(box => ({{ x: box.x + box.width / 2, y: box.y + box.height / 2 }}))({find})"))
        .await;
    for (kind, points) in [("touchStart", json!([point])), ("touchEnd", json!([]))] {
        phone.call("Input.dispatchTouchEvent", json!({ "type": kind, "touchPoints": points })).await;
        sleep(Duration::from_millis(80)).await;
    }
}
