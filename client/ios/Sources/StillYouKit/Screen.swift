import UIKit

/// Follows the app's windows, whether it is in front, and which field is being edited.
@MainActor
final class Screen: NSObject {
  private static let secretContents: [UITextContentType] = [
    .password, .newPassword, .oneTimeCode, .creditCardNumber,
  ]

  var onChange: () -> Void = {}
  private(set) var isInFront: Bool = UIApplication.shared.applicationState == .active

  private let monitor: Monitor
  private let marked: NSHashTable<UIView> = .weakObjects()
  private let watched: NSHashTable<UIWindow> = .weakObjects()
  private weak var field: UIView?
  private var length: Int = 0
  private var keyboardShows: Bool = false

  /// A keyboard for anything else, such as a web view, may be taking a password.
  var takesSecret: Bool {
    field.map(isMarked) ?? keyboardShows
  }

  init(monitor: Monitor) {
    self.monitor = monitor
    super.init()
    listen(#selector(windowBecameKey), UIWindow.didBecomeKeyNotification)
    listen(
      #selector(activityChanged), UIApplication.didBecomeActiveNotification,
      UIApplication.willResignActiveNotification)
    listen(#selector(voiceOverChanged), UIAccessibility.voiceOverStatusDidChangeNotification)
    listen(
      #selector(keyboardChanged), UIResponder.keyboardDidShowNotification,
      UIResponder.keyboardWillHideNotification)
    listen(
      #selector(editingBegan), UITextField.textDidBeginEditingNotification,
      UITextView.textDidBeginEditingNotification)
    listen(
      #selector(textChanged), UITextField.textDidChangeNotification,
      UITextView.textDidChangeNotification)
    listen(
      #selector(editingEnded), UITextField.textDidEndEditingNotification,
      UITextView.textDidEndEditingNotification)
    for case let scene as UIWindowScene in UIApplication.shared.connectedScenes {
      if let window = scene.keyWindow { watch(window) }
    }
  }

  func mark(_ view: UIView) {
    marked.add(view)
    onChange()
  }

  private func isMarked(_ view: UIView) -> Bool {
    sequence(first: view, next: { $0.superview }).contains { marked.contains($0) }
  }

  private func listen(_ selector: Selector, _ names: Notification.Name...) {
    for name in names {
      NotificationCenter.default.addObserver(self, selector: selector, name: name, object: nil)
    }
  }

  /// Only a window that has been key is watched, which the keyboard's never is.
  private func watch(_ window: UIWindow) {
    guard !watched.contains(window) else { return }
    watched.add(window)
    window.addGestureRecognizer(
      TouchRecognizer(monitor: monitor) { [weak self] in self?.isMarked($0) ?? true })
  }

  /// Takes note of a field, and returns by how many characters its text has grown.
  @discardableResult
  private func follow(_ view: UIView) -> Int {
    let (textField, textView) = (view as? UITextField, view as? UITextView)
    let isSecure = textField?.isSecureTextEntry ?? textView?.isSecureTextEntry ?? true
    let content: UITextContentType? = textField?.textContentType ?? textView?.textContentType
    // It stays marked if the user then has the password shown.
    if isSecure || Self.secretContents.contains(where: { $0 == content }) { marked.add(view) }
    let before = length
    length = textField?.text?.count ?? textView?.text?.count ?? 0
    field = view
    onChange()
    return length - before
  }

  @objc private func windowBecameKey(_ note: Notification) {
    if let window = note.object as? UIWindow { watch(window) }
  }

  @objc private func activityChanged(_ note: Notification) {
    isInFront = note.name == UIApplication.didBecomeActiveNotification
    onChange()
  }

  @objc private func voiceOverChanged(_ note: Notification) {
    onChange()
  }

  @objc private func keyboardChanged(_ note: Notification) {
    keyboardShows = note.name == UIResponder.keyboardDidShowNotification
    onChange()
  }

  @objc private func editingBegan(_ note: Notification) {
    if let view = note.object as? UIView { follow(view) }
  }

  @objc private func textChanged(_ note: Notification) {
    guard let view = note.object as? UIView, view.isFirstResponder else { return }
    let growth = Int32(clamping: follow(view))
    monitor.recordTextChange(awakeUs: DarwinClock().awakeUs(), growth: growth)
  }

  @objc private func editingEnded(_ note: Notification) {
    if note.object as? UIView === field { field = nil }
    onChange()
  }
}
