import UIKit

final class DarwinClock: PhoneClock {
  func elapsedUs() -> Int64 {
    Int64(clock_gettime_nsec_np(CLOCK_MONOTONIC_RAW) / 1000)
  }

  /// The clock of `UITouch.timestamp` and `CMLogItem.timestamp`.
  func awakeUs() -> Int64 {
    microseconds(ProcessInfo.processInfo.systemUptime)
  }
}

func microseconds(_ seconds: TimeInterval) -> Int64 {
  Int64((seconds * 1e6).rounded())
}

@MainActor
func describePhone() -> Phone {
  var system = utsname()
  uname(&system)
  let model = withUnsafeBytes(of: system.machine) { bytes in
    String(decoding: bytes.prefix { $0 != 0 }, as: UTF8.self)
  }
  // iOS does not tell a screen's density, but a point is of much the same size on every model.
  let pointsPerInch: CGFloat = UIDevice.current.userInterfaceIdiom == .pad ? 132 : 158
  let screen = UIScreen.main
  return Phone(
    model: model,
    widthPx: UInt32(screen.nativeBounds.width),
    heightPx: UInt32(screen.nativeBounds.height),
    dpi: Float(screen.nativeScale * pointsPerInch))
}
