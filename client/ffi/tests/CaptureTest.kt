package stillyou

import kotlinx.coroutines.CoroutineStart
import kotlinx.coroutines.async
import java.time.Duration
import kotlin.math.cos
import kotlin.math.sin
import kotlin.test.Test
import kotlin.test.assertEquals

/** What leaves the phone, as told by the samples that the server stores right after a sign-in. */
class CaptureTest {
    @Test
    fun `swipes arrive with their positions, unless they are marked`() =
        scenario {
            val phone = Handset().signIn()
            phone.swipe(marked = true)
            phone.swipe()
            phone.monitor.flush()
            assertEquals(
                "[[12,500,1800]]",
                phone.backend.samples("swipe", "map(.touch | [length, .[0].x_px, .[0].y_px])"),
            )
        }

    @Test
    fun `text changes arrive as keys`() =
        scenario {
            val phone = Handset().signIn()
            repeat(9) { phone.type() }
            phone.monitor.recordTextChange(phone.after(150), 20)
            phone.monitor.recordTextChange(phone.after(150), -1)
            phone.monitor.flush()
            val kinds = phone.backend.samples("typing", """map(.keys[].kind[:1]) | join("")""")
            assertEquals("cccccccccb", kinds)
        }

    @Test
    fun `a secret is sent and not stored, also if it began before the session`() =
        scenario {
            val phone = Handset()
            phone.monitor.setSituation(IN_FRONT.copy(secret = true))
            phone.signIn()
            repeat(10) { phone.type() }
            phone.monitor.flush()
            assertEquals(true, phone.monitor.counters().batchesAcknowledged > 0u)
            assertEquals("0", phone.backend.samples("typing", "length"))
        }

    @Test
    fun `a swipe during a secret has no positions to be scored by`() =
        scenario {
            val phone = Handset().signIn()
            repeat(12) { phone.swipe() }
            val scored =
                listOf(false, true, false).map { secret ->
                    phone.monitor.setSituation(IN_FRONT.copy(secret = secret))
                    phone.swipe()
                    phone.monitor.flush()
                    phone.backend.swipesScored()
                }
            assertEquals(listOf(0, 1), scored.zipWithNext { before, after -> after - before })
        }

    @Test
    fun `Core Motion's readings arrive as Android's do, on the clock of the taps, even after sleep`() =
        scenario {
            for (apple in listOf(false, true)) {
                val phone = Handset().signIn()
                phone.monitor.setSituation(IN_FRONT.copy(foreground = false))
                phone.asleepUs += 20_000_000
                phone.monitor.setSituation(IN_FRONT)
                repeat(10) {
                    val (y, z) = sin(it / 20f) to cos(it / 20f)
                    if (apple) {
                        phone.monitor.recordCoreMotion(Sensor.GRAVITY, phone.awakeUs(), 0f, -y, -z)
                        phone.monitor.recordCoreMotion(Sensor.GYROSCOPE, phone.awakeUs(), 0f, 0f, 0.5f)
                    } else {
                        phone.monitor.recordMotion(Sensor.GRAVITY, phone.elapsedUs(), 0f, 9.80665f * y, 9.80665f * z)
                        phone.monitor.recordMotion(Sensor.GYROSCOPE, phone.elapsedUs(), 0f, 0f, 0.5f)
                    }
                    phone.tap()
                }
                phone.monitor.flush()
                assertEquals(
                    "[0.5,9.80665]",
                    phone.backend.samples("hold", "[.[0].motion | group_by(.sensor)[][0].z] | sort"),
                )
            }
        }

    @Test
    fun `nothing is captured before the app asks, in the background, or under a screen reader`() =
        scenario {
            val phone = Handset()

            fun use(expected: Capture) {
                assertEquals(expected to false, phone.monitor.status().run { capture to wantsMotion })
                phone.swipe()
                phone.type()
                phone.monitor.recordMotion(Sensor.ACCELEROMETER, phone.elapsedUs(), 0f, 0f, 9.8f)
                phone.monitor.recordCoreMotion(Sensor.ACCELEROMETER, phone.awakeUs(), 0f, 0f, -1f)
                phone.monitor.recordFace(Face(phone.elapsedUs(), 1u, 1u, ByteArray(3)))
            }
            use(Capture.STOPPED)
            phone.monitor.setSituation(IN_FRONT.copy(screenReader = true))
            use(Capture.SCREEN_READER)
            phone.signIn()
            use(Capture.SCREEN_READER)
            phone.monitor.setSituation(IN_FRONT.copy(foreground = false))
            use(Capture.BACKGROUND)
            phone.monitor.flush()
            assertEquals(Counters(0u, 0u, 0u, 0u, 0u), phone.monitor.counters())

            phone.monitor.setSituation(IN_FRONT)
            phone.monitor.recordFace(Face(phone.elapsedUs(), 1u, 1u, ByteArray(3)))
            phone.monitor.flush()
            assertEquals(Counters(1u, 0u, 0u, 0u, 0u), phone.monitor.counters())
        }

    @Test
    fun `motion is wanted only for a while after each use`() =
        scenario {
            val phone = Handset(DEV_SERVER.copy(motionLinger = Duration.ofSeconds(2))).signIn()
            for (use in listOf(phone::tap, phone::type)) {
                val idle = phone.until { !it.wantsMotion }
                val woken = async(start = CoroutineStart.UNDISPATCHED) { phone.monitor.nextStatus(idle) }
                use()
                assertEquals(idle.copy(wantsMotion = true), woken.await())
            }
        }
}
