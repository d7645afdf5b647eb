package stillyou.android

import android.content.Context
import android.os.Handler
import android.os.HandlerThread
import android.view.MotionEvent
import android.view.View
import android.view.Window
import android.view.accessibility.AccessibilityManager
import kotlinx.coroutines.CoroutineDispatcher
import kotlinx.coroutines.CoroutineScope
import kotlinx.coroutines.asCoroutineDispatcher
import kotlinx.coroutines.flow.MutableStateFlow
import kotlinx.coroutines.flow.StateFlow
import kotlinx.coroutines.flow.asStateFlow
import kotlinx.coroutines.launch
import kotlinx.coroutines.withContext
import stillyou.Decision
import stillyou.DeviceSigner
import stillyou.Monitor
import stillyou.MonitorSettings
import stillyou.MonitorStatus
import stillyou.Situation
import java.util.concurrent.Executor

/**
 * Make one for the life of the app, and use it from the main thread. It captures nothing before [start] or [resume].
 *
 * The native library is loaded and called on a thread of its own. Suspending calls throw `MonitorException`.
 */
class StillYou(
    context: Context,
    settings: MonitorSettings,
) {
    private val app: Context = context.applicationContext
    private val handler: Handler = Handler(HandlerThread("StillYou").apply { start() }.looper)
    private val worker: CoroutineDispatcher = Executor { handler.post(it) }.asCoroutineDispatcher()
    private val monitor: Monitor by lazy { Monitor(settings, describePhone(app), AndroidClock) }
    private val accessibility: AccessibilityManager = app.getSystemService(AccessibilityManager::class.java)
    private val screen: Screen = Screen(::report, ::recordTextChange)
    private val latest = MutableStateFlow<MonitorStatus?>(null)
    private var reported: Situation? = null

    /** Whether capture runs or why not, and what the server last said. Null until the library has loaded. */
    val status: StateFlow<MonitorStatus?> = latest.asStateFlow()

    /** Set it while a screen takes a secret without a text field, such as on a PIN pad or a pattern lock. */
    var secret: Boolean = false
        set(value) {
            field = value
            report()
        }

    init {
        accessibility.addTouchExplorationStateChangeListener { report() }
        report()
        CoroutineScope(worker).launch {
            val sensors = MotionSensors(app, handler, monitor)
            while (true) {
                latest.value = monitor.nextStatus(latest.value).also { sensors.setRunning(it.wantsMotion) }
            }
        }
    }

    /** Joins the session that your backend got [ticket] for. Safe to repeat. */
    suspend fun start(
        user: String,
        ticket: String,
        signer: DeviceSigner = KeystoreSigner(app, user),
    ): Unit = withContext(worker) { monitor.attach(signer, ticket) }

    /** Finds the user's session again, after the app was killed or the phone rebooted. */
    suspend fun resume(
        user: String,
        signer: DeviceSigner = KeystoreSigner(app, user),
    ): Unit = withContext(worker) { monitor.resume(signer) }

    /** Sends what has been captured. Call it before a sensitive request, so that the backend's check sees it. */
    suspend fun flush(): Decision = withContext(worker) { monitor.flush() }

    /** Stops capturing, and forgets what has not been delivered. */
    fun stop() {
        handler.post { monitor.stop() }
    }

    /** Captures while [window] has the focus. Call it once for each activity, after `setContentView`. */
    fun watch(window: Window): Unit = screen.watch(window.decorView)

    /** Withholds the positions of gestures that begin on [view], and makes the fields in it secret. */
    fun mark(view: View): Unit = screen.mark(view)

    /** Call it from `dispatchTouchEvent` of whatever owns a watched window. */
    fun record(event: MotionEvent) {
        // The event is recycled after its dispatch, so it is read here.
        val samples = event.samples(screen::isMarked)
        handler.post { monitor.recordTouches(samples) }
    }

    private fun recordTextChange(growth: Int) {
        val awakeUs = AndroidClock.awakeUs()
        handler.post { monitor.recordTextChange(awakeUs, growth) }
    }

    private fun report() {
        val situation =
            Situation(
                foreground = screen.isInFront,
                screenReader = accessibility.isTouchExplorationEnabled,
                secret = secret || screen.takesSecret(),
            )
        if (situation != reported) handler.post { monitor.setSituation(situation) }
        reported = situation
    }
}
