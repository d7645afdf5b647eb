import CoreMotion
import Foundation

/// Runs Core Motion off the main thread. The monitor converts its axes, units and times.
final class MotionSensors {
  private let manager = CMMotionManager()
  private let queue = OperationQueue()
  private let monitor: Monitor
  private var running: Bool = false

  init(monitor: Monitor) {
    self.monitor = monitor
    queue.maxConcurrentOperationCount = 1
    // 50 Hz, the rate at which the server reads gait.
    manager.deviceMotionUpdateInterval = 0.02
  }

  func setRunning(_ wanted: Bool) {
    guard wanted != running, manager.isDeviceMotionAvailable else { return }
    running = wanted
    guard wanted else { return manager.stopDeviceMotionUpdates() }
    manager.startDeviceMotionUpdates(to: queue) { [monitor] motion, _ in
      guard let motion else { return }
      func record(_ sensor: Sensor, _ x: Double, _ y: Double, _ z: Double) {
        monitor.recordCoreMotion(
          sensor: sensor, awakeUs: microseconds(motion.timestamp),
          x: Float(x), y: Float(y), z: Float(z))
      }
      let (gravity, push, turn) = (motion.gravity, motion.userAcceleration, motion.rotationRate)
      record(.accelerometer, gravity.x + push.x, gravity.y + push.y, gravity.z + push.z)
      record(.gravity, gravity.x, gravity.y, gravity.z)
      record(.gyroscope, turn.x, turn.y, turn.z)
    }
  }
}
