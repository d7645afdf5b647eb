import Combine
import UIKit

/// Make one for the life of the app. It captures nothing before `start` or `resume`.
///
/// Its asynchronous calls throw `MonitorError`.
@MainActor
public final class StillYou: ObservableObject {
  /// Whether capture runs or why not, and what the server last said.
  @Published public private(set) var status: MonitorStatus

  /// Set it while a screen takes a secret without a text field, such as on a PIN pad.
  public var secret: Bool = false {
    didSet { report() }
  }

  private let monitor: Monitor
  private let screen: Screen

  public init(_ settings: MonitorSettings) {
    monitor = Monitor(settings: settings, phone: describePhone(), clock: DarwinClock())
    screen = Screen(monitor: monitor)
    status = monitor.status()
    screen.onChange = { [weak self] in self?.report() }
    report()
    // Now it knows of any screen reader.
    status = monitor.status()
    Task {
      let sensors = MotionSensors(monitor: monitor)
      while true {
        status = await monitor.nextStatus(seen: status)
        sensors.setRunning(status.wantsMotion)
      }
    }
  }

  /// Joins the session that your backend got `ticket` for. Safe to repeat.
  public func start(user: String, ticket: String, signer: DeviceSigner? = nil) async throws {
    try await monitor.attach(signer: signer ?? EnclaveSigner(user: user), ticket: ticket)
  }

  /// Finds the user's session again, after the app was killed or the phone rebooted.
  public func resume(user: String, signer: DeviceSigner? = nil) async throws {
    try await monitor.resume(signer: signer ?? EnclaveSigner(user: user))
  }

  /// Sends what has been captured, so that the backend's check of a sensitive request sees it.
  @discardableResult
  public func flush() async throws -> Decision {
    try await monitor.flush()
  }

  /// Stops capturing, and forgets what has not been delivered.
  public func stop() {
    monitor.stop()
  }

  /// Withholds the positions of gestures that begin on `view`, and makes the fields in it secret.
  public func mark(_ view: UIView) {
    screen.mark(view)
  }

  private func report() {
    monitor.setSituation(
      situation: Situation(
        foreground: screen.isInFront,
        screenReader: UIAccessibility.isVoiceOverRunning,
        secret: secret || screen.takesSecret))
  }
}
