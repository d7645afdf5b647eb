package stillyou

import kotlinx.coroutines.CompletableDeferred
import kotlinx.coroutines.CoroutineScope
import kotlinx.coroutines.runBlocking
import kotlinx.coroutines.withTimeout
import java.security.KeyPairGenerator
import java.security.Signature
import java.security.spec.ECGenParameterSpec
import java.util.concurrent.CopyOnWriteArrayList
import java.util.concurrent.CountDownLatch
import kotlin.random.Random

val IN_FRONT = Situation(foreground = true, screenReader = false, secret = false)
val DEV_SERVER = MonitorSettings("http://${System.getenv("ADDRESS")}")

fun scenario(steps: suspend CoroutineScope.() -> Unit) = runBlocking { withTimeout(60_000, steps) }

/** A P-256 key of the JVM's own. */
open class JvmSigner : DeviceSigner {
    private val pair =
        KeyPairGenerator.getInstance("EC").apply { initialize(ECGenParameterSpec("secp256r1")) }.generateKeyPair()
    val protections = CopyOnWriteArrayList<KeyProtection>()

    @Volatile var beforeSigning = {}

    /** Blocks the next signatures until [release] is counted down. The result completes once one of them waits. */
    fun jam(release: CountDownLatch) =
        CompletableDeferred<Unit>().apply { beforeSigning = { complete(Unit).also { release.await() } } }

    override fun attest(challenge: ByteArray): Attestation? = null

    override fun publicKey() = pair.public.encoded.run { copyOfRange(size - 65, size) }

    override fun sign(message: ByteArray): ByteArray {
        beforeSigning()
        return Signature.getInstance("SHA256withECDSA").run {
            initSign(pair.private)
            update(message)
            sign()
        }
    }

    override fun attached(protection: KeyProtection) {
        protections += protection
    }
}

/**
 * A simulated phone that has slept for an hour. Its events move its clocks on, unless they are to take real time,
 * without which they are no evidence in its favour.
 */
class Handset(
    settings: MonitorSettings = DEV_SERVER,
    val signer: JvmSigner = JvmSigner(),
    val backend: Backend = Backend(),
    model: String = "JVM",
    private val realTime: Boolean = false,
) : PhoneClock {
    private val random = Random(1)

    @Volatile private var skippedUs = 0L

    @Volatile var asleepUs = 3_600_000_000
    val monitor = Monitor(settings, Phone(model, 1080u, 2400u, 420f), this).apply { setSituation(IN_FRONT) }

    override fun awakeUs() = System.nanoTime() / 1000 + skippedUs

    override fun elapsedUs() = awakeUs() + asleepUs

    suspend fun signIn() = apply { monitor.attach(signer, backend.signIn()) }

    suspend fun until(holds: (MonitorStatus) -> Boolean): MonitorStatus {
        var status = monitor.status()
        while (!holds(status)) status = monitor.nextStatus(status)
        return status
    }

    /** Lets about this long pass, and returns the time. */
    fun after(ms: Int): Long {
        val us = 1000L * ms + random.nextInt(400 * ms)
        if (realTime) Thread.sleep(us / 1000) else skippedUs += us
        return awakeUs()
    }

    /** Twelve samples in one call, from (500, 1800) upwards. */
    fun swipe(marked: Boolean = false) {
        val bend = 0.3f + random.nextFloat()
        gesture(List(12) { 500f + bend * it * it to 1800f - 4 * it * it }, marked)
    }

    fun tap() = gesture(listOf(300f to 900f, 301f to 902f, 301f to 903f), marked = false)

    fun type() = monitor.recordTextChange(after(150), 1)

    private fun gesture(
        points: List<Pair<Float, Float>>,
        marked: Boolean,
    ) {
        after(200)
        val actions = listOf(TouchAction.DOWN) + List(points.size - 2) { TouchAction.MOVE } + TouchAction.UP
        monitor.recordTouches(
            points.zip(actions) { (x, y), action ->
                TouchSample(after(16), 0u, action, x, y, 0.3f + random.nextFloat() / 5, marked = marked)
            },
        )
    }
}
