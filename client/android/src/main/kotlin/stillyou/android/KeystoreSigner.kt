package stillyou.android

import android.content.Context
import android.security.keystore.KeyGenParameterSpec
import android.security.keystore.KeyProperties
import stillyou.Attestation
import stillyou.DeviceSigner
import stillyou.KeyProtection
import stillyou.SignerException
import java.io.File
import java.security.KeyPairGenerator
import java.security.KeyStore
import java.security.PrivateKey
import java.security.ProviderException
import java.security.Signature
import java.security.spec.ECGenParameterSpec
import java.util.UUID

private const val PROVIDER: String = "AndroidKeyStore"
private const val POINT_BYTES: Int = 65

/**
 * One user's key in Keystore. It is not in StrongBox, which can be too slow for a signature every second.
 *
 * A key can answer only the challenge that it was made with. So until the server knows it, that challenge is kept in
 * a file, and another ticket gets another key.
 */
class KeystoreSigner(
    context: Context,
    user: String,
) : DeviceSigner {
    private val alias: String = "stillyou-${UUID.nameUUIDFromBytes(user.toByteArray())}"
    private val store: KeyStore by lazy { KeyStore.getInstance(PROVIDER).apply { load(null) } }
    private val unanswered: File by lazy { File(context.noBackupFilesDir, alias) }

    override fun attest(challenge: ByteArray): Attestation? =
        synchronized(KeystoreSigner::class.java) {
            if (store.containsAlias(alias) && !unanswered.exists()) return null
            if (!store.containsAlias(alias) || !unanswered.readBytes().contentEquals(challenge)) {
                // Until there is a key for this challenge, the file matches none.
                unanswered.writeBytes(ByteArray(0))
                try {
                    generate(challenge)
                } catch (cannotAttest: ProviderException) {
                    generate(null)
                }
                unanswered.writeBytes(challenge)
            }
            Attestation.Android(store.getCertificateChain(alias).map { it.encoded })
        }

    /** The point is the end of the key's X.509 encoding. */
    override fun publicKey(): ByteArray {
        val key = (store.getCertificate(alias) ?: throw missing()).publicKey
        return key.encoded.takeLast(POINT_BYTES).toByteArray()
    }

    override fun sign(message: ByteArray): ByteArray =
        Signature.getInstance("SHA256withECDSA").run {
            initSign(store.getKey(alias, null) as? PrivateKey ?: throw missing())
            update(message)
            sign()
        }

    override fun attached(protection: KeyProtection) {
        unanswered.delete()
    }

    /** Deletes the key, so that the user's next session is on a new device. It blocks. */
    fun delete(): Unit = store.deleteEntry(alias)

    private fun generate(challenge: ByteArray?) {
        val spec =
            KeyGenParameterSpec
                .Builder(alias, KeyProperties.PURPOSE_SIGN)
                .setAlgorithmParameterSpec(ECGenParameterSpec("secp256r1"))
                .setDigests(KeyProperties.DIGEST_SHA256)
                .setAttestationChallenge(challenge)
        KeyPairGenerator.getInstance(KeyProperties.KEY_ALGORITHM_EC, PROVIDER).run {
            initialize(spec.build())
            generateKeyPair()
        }
    }

    private fun missing(): SignerException = SignerException.Failed("this user has no key yet; start with a ticket")
}
