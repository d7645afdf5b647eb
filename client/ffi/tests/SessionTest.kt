package stillyou

import kotlinx.coroutines.async
import java.time.Duration
import java.util.concurrent.CountDownLatch
import kotlin.test.Test
import kotlin.test.assertContains
import kotlin.test.assertEquals
import kotlin.test.assertFailsWith
import kotlin.test.assertIs
import kotlin.test.assertNotNull
import kotlin.test.assertNull

class SessionTest {
    @Test
    fun `the backend's check sees what was flushed`() =
        scenario {
            val phone = Handset(realTime = true)
            val ticket = phone.backend.signIn()
            assertEquals("REASON_GRACE", phone.backend.check(".reasons[0]"))
            phone.monitor.attach(phone.signer, ticket)
            assertEquals(listOf(KeyProtection.UNPROVEN), phone.signer.protections)
            assertNull(phone.backend.check(".evidenceWindows").toIntOrNull())

            repeat(14) { phone.swipe() }
            assertEquals(Decision.ALLOW, phone.monitor.flush())
            assertEquals("true", phone.backend.check(".evidenceWindows > 0"))
            assertEquals("REASON_TRUSTED", phone.backend.check(".reasons[0]"))
        }

    @Test
    fun `a killed app resumes by its key alone, and another key cannot`() =
        scenario {
            val killed = Handset().signIn()
            killed.swipe()
            killed.monitor.flush()
            killed.monitor.close()

            val phone = Handset(signer = killed.signer, backend = killed.backend)
            assertFailsWith<MonitorException.Ended> { phone.monitor.resume(JvmSigner()) }
            phone.monitor.resume(phone.signer)
            phone.swipe()
            assertEquals(Decision.ALLOW, phone.monitor.flush())
            assertEquals("2", phone.backend.samples("swipe", "length"))
        }

    @Test
    fun `whatever a signer throws is reported, and costs no batch`() =
        scenario {
            val phone = Handset(DEV_SERVER.copy(patience = Duration.ofSeconds(3)))
            phone.signer.beforeSigning = { throw SignerException.Failed("no key") }
            assertContains(assertFailsWith<MonitorException.SignerFailed> { phone.signIn() }.reason, "no key")

            phone.signer.beforeSigning = {}
            phone.signIn()
            phone.signer.beforeSigning = { error("the phone is locked") }
            phone.swipe()
            assertContains(assertFailsWith<MonitorException.SignerFailed> { phone.monitor.flush() }.reason, "locked")
            assertNotNull(
                phone.monitor
                    .status()
                    .session
                    ?.signerFailure,
            )

            phone.signer.beforeSigning = {}
            phone.until { it.session?.signerFailure == null }
            phone.monitor.flush()
            assertEquals("1", phone.backend.samples("swipe", "length"))
        }

    @Test
    fun `recording goes on while the signer is stuck, and stopping ends the wait for it`() =
        scenario {
            val phone = Handset().signIn()
            val release = CountDownLatch(1)
            val stuck = phone.signer.jam(release)
            phone.swipe()
            val flushing = async { assertFailsWith<MonitorException.Ended> { phone.monitor.flush() } }
            stuck.await()
            // More than one batch can hold.
            repeat(700) { phone.swipe() }
            assertContains(2uL..100uL, phone.monitor.counters().batchesWaiting)
            phone.monitor.stop()
            flushing.await()
            release.countDown()
        }

    @Test
    fun `a sign-out during attach leaves nothing running`() =
        scenario {
            val phone = Handset()
            val release = CountDownLatch(1)
            val stuck = phone.signer.jam(release)
            val attaching = async { assertFailsWith<MonitorException.Ended> { phone.signIn() } }
            stuck.await()
            phone.monitor.stop()
            release.countDown()
            attaching.await()
            assertEquals(MonitorStatus(Capture.STOPPED, wantsMotion = false, session = null), phone.monitor.status())
        }

    @Test
    fun `an ended session stops capture until the next ticket`() =
        scenario {
            val phone = Handset().signIn()
            phone.backend.signOut()
            phone.swipe()
            val status = phone.until { it.capture == Capture.STOPPED }
            assertIs<Delivery.Ended>(status.session?.delivery)
            assertEquals(false, status.wantsMotion)
            assertFailsWith<MonitorException.Ended> { phone.monitor.flush() }

            phone.signIn().swipe()
            assertEquals(Decision.ALLOW, phone.monitor.flush())
        }

    @Test
    fun `an attestation reaches the server, and its flaw the app`() =
        scenario {
            val signer =
                object : JvmSigner() {
                    override fun attest(challenge: ByteArray) = Attestation.Android(listOf(challenge))
                }
            val session =
                Handset(signer = signer)
                    .signIn()
                    .monitor
                    .status()
                    .session
            assertEquals(KeyProtection.UNPROVEN, session?.keyProtection)
            assertNotNull(session?.attestationFlaw)
        }

    @Test
    fun `each mistake is an exception that names it`() =
        scenario {
            val phone = Handset()
            assertContains(assertFailsWith<MonitorException.Ended> { phone.monitor.flush() }.reason, "stopped")
            for (ticket in listOf("made up", phone.backend.signIn(unmonitored = true))) {
                val ended = assertFailsWith<MonitorException.Ended> { phone.monitor.attach(phone.signer, ticket) }
                assertContains(ended.reason, "ticket")
            }
            assertContains(assertFailsWith<MonitorException.Refused> { Handset(model = "").signIn() }.reason, "model")
            val astray = Handset(MonitorSettings(System.getenv("ADDRESS")))
            assertContains(assertFailsWith<MonitorException.BadSettings> { astray.signIn() }.reason, "https://")
        }
}
