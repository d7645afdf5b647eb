import CryptoKit
import DeviceCheck
import Foundation

/// One user's key in the Secure Enclave, which App Attest vouches for.
///
/// The Enclave hands the key out wrapped, for this device alone. That is kept in a file that is not
/// backed up, since the keychain would outlive the installation.
public final class EnclaveSigner: DeviceSigner {
  private typealias Key = SecureEnclave.P256.Signing.PrivateKey

  private static let making = NSLock()

  private let name: String

  public init(user: String) {
    name = SHA256.hash(data: Data(user.utf8)).map { String(format: "%02x", $0) }.joined()
  }

  public func attest(challenge: Data) throws -> Attestation? {
    try Self.making.withLock {
      if try !exists("key") {
        try Key().dataRepresentation.write(to: file("key"), options: .atomic)
      }
    }
    guard DCAppAttestService.shared.isSupported, try !exists("attested") else { return nil }
    let clientDataHash = Data(SHA256.hash(data: try challenge + publicKey()))
    return appAttest(clientDataHash).map { .apple(attestation: $0) }
  }

  public func publicKey() throws -> Data {
    try key().publicKey.x963Representation
  }

  public func sign(message: Data) throws -> Data {
    try key().signature(for: message).derRepresentation
  }

  /// Apple limits attestations, so there are no more while the server remembers one.
  public func attached(protection: KeyProtection) throws {
    if protection == .appAttest {
      try Data().write(to: file("attested"))
    } else {
      try remove("attested")
    }
  }

  /// Deletes the key, so that the user's next session is on a new device.
  public func delete() throws {
    try remove("attested")
    try remove("key")
  }

  private func key() throws -> Key {
    guard try exists("key") else {
      throw SignerError.Failed(reason: "this user has no key yet; start with a ticket")
    }
    return try Key(dataRepresentation: Data(contentsOf: file("key")))
  }

  private func file(_ kind: String) throws -> URL {
    var folder = try FileManager.default
      .url(
        for: .applicationSupportDirectory, in: .userDomainMask, appropriateFor: nil, create: true
      )
      .appendingPathComponent("StillYou", isDirectory: true)
    try FileManager.default.createDirectory(at: folder, withIntermediateDirectories: true)
    var values = URLResourceValues()
    values.isExcludedFromBackup = true
    try folder.setResourceValues(values)
    return folder.appendingPathComponent("\(name).\(kind)")
  }

  private func exists(_ kind: String) throws -> Bool {
    FileManager.default.fileExists(atPath: try file(kind).path)
  }

  private func remove(_ kind: String) throws {
    if try exists(kind) { try FileManager.default.removeItem(at: file(kind)) }
  }
}

/// Waits for Apple's servers. If they fail or are slow, the phone attaches unproven this time.
private func appAttest(_ clientDataHash: Data) -> Data? {
  /// `attestation` is read only after `done` has been signalled.
  final class Answer: @unchecked Sendable {
    let done = DispatchSemaphore(value: 0)
    var attestation: Data?
  }
  let answer = Answer()
  Task.detached {
    let service = DCAppAttestService.shared
    answer.attestation = try? await service.attestKey(
      service.generateKey(), clientDataHash: clientDataHash)
    answer.done.signal()
  }
  return answer.done.wait(timeout: .now() + 10) == .success ? answer.attestation : nil
}
