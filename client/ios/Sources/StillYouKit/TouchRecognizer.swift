import UIKit
import UIKit.UIGestureRecognizerSubclass

/// Sees every touch in its window. It recognises nothing, so it delays and cancels none.
final class TouchRecognizer: UIGestureRecognizer {
  private let monitor: Monitor
  private let isMarked: @MainActor (UIView) -> Bool
  private var pointers: [ObjectIdentifier: UInt32] = [:]

  init(monitor: Monitor, isMarked: @escaping @MainActor (UIView) -> Bool) {
    self.monitor = monitor
    self.isMarked = isMarked
    super.init(target: nil, action: nil)
    cancelsTouchesInView = false
    delaysTouchesEnded = false
    allowedTouchTypes = [NSNumber(value: UITouch.TouchType.direct.rawValue)]
  }

  override func canPrevent(_ preventedGestureRecognizer: UIGestureRecognizer) -> Bool { false }

  override func canBePrevented(by preventingGestureRecognizer: UIGestureRecognizer) -> Bool {
    false
  }

  override func touchesBegan(_ touches: Set<UITouch>, with event: UIEvent) {
    for touch in touches {
      pointers[ObjectIdentifier(touch)] = (UInt32(0)...).first { !pointers.values.contains($0) }
    }
    record(touches, .down, event)
  }

  override func touchesMoved(_ touches: Set<UITouch>, with event: UIEvent) {
    record(touches, .move, event)
  }

  override func touchesEnded(_ touches: Set<UITouch>, with event: UIEvent) {
    finish(touches, .up, event)
  }

  override func touchesCancelled(_ touches: Set<UITouch>, with event: UIEvent) {
    finish(touches, .cancel, event)
  }

  override func reset() {
    super.reset()
    pointers = [:]
  }

  private func finish(_ touches: Set<UITouch>, _ action: TouchAction, _ event: UIEvent) {
    record(touches, action, event)
    for touch in touches { pointers[ObjectIdentifier(touch)] = nil }
    if pointers.isEmpty { state = .failed }
  }

  private func record(_ touches: Set<UITouch>, _ action: TouchAction, _ event: UIEvent) {
    guard let window = view as? UIWindow else { return }
    let screen = window.screen
    var samples: [TouchSample] = []
    for touch in touches {
      guard let pointer = pointers[ObjectIdentifier(touch)] else { continue }
      let marked = action == .down && (touch.view.map { isMarked($0) } ?? true)
      // The last of the coalesced touches is a copy of the touch itself.
      let steps = event.coalescedTouches(for: touch).flatMap { $0.isEmpty ? nil : $0 } ?? [touch]
      let acting = action == .down ? 0 : steps.count - 1
      for (index, step) in steps.enumerated() {
        let point = window.convert(step.preciseLocation(in: window), to: screen.coordinateSpace)
        let mostForce = step.maximumPossibleForce
        samples.append(
          TouchSample(
            awakeUs: microseconds(step.timestamp),
            pointer: pointer,
            action: index == acting ? action : .move,
            xPx: Float(point.x * screen.nativeScale),
            yPx: Float(point.y * screen.nativeScale),
            pressure: mostForce > 0 ? Float(step.force / mostForce) : nil,
            size: Float(step.majorRadius),
            marked: marked))
      }
    }
    monitor.recordTouches(samples: samples)
  }
}
