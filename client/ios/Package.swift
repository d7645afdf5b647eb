// swift-tools-version:5.9
import PackageDescription

let package = Package(
  name: "StillYouKit",
  platforms: [.iOS(.v15)],
  products: [.library(name: "StillYouKit", targets: ["StillYouKit"])],
  targets: [
    .binaryTarget(name: "StillYouFFI", path: "StillYouFFI.xcframework"),
    .target(
      name: "StillYouKit", dependencies: ["StillYouFFI"],
      resources: [.copy("PrivacyInfo.xcprivacy")]),
  ]
)
